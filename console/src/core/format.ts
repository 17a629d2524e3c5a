export const nothing = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const short = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });

const zoned = { hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" } as const;

export function grouped(number: number | null): string {
  return number === null ? nothing : whole.format(number);
}

export function counted(number: number, noun: string): string {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function compact(number: number): string {
  return short.format(Number(number.toFixed(number < 1 ? 2 : 1)));
}

export function perSecond(rate: number | null): string {
  return rate === null ? nothing : `${compact(rate)}/s`;
}

export function bytes(size: number): string {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), units.length - 1);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${units[power] ?? ""}`;
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return counted(Math.round(seconds / 86_400), "day");
}

export function relative(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  if (Number.isNaN(seconds)) return time;
  if (Math.abs(seconds) < 5) return "just now";
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

export function clock(time: Date): string {
  return time.toLocaleTimeString("en-GB");
}

/** In the browser's zone, which it names. */
export function absolute(time: string): string {
  const date = new Date(time);
  if (Number.isNaN(date.getTime())) return time;
  return `${date.toLocaleDateString("sv-SE")} ${date.toLocaleTimeString("en-GB", zoned)}`;
}

export function capitalized(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
