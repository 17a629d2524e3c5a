import { named, type Sample } from "../api/status";

export type Reading = (sample: Sample) => number | null | undefined;

export const readOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.read;
export const deadOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.dead;
export const lagOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.lag;
export const doneOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.done;
export const dueOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.due;
export const incidentsOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.incidents;

// Commits come in batches and failures are rare, so a rate between two neighbouring samples would jump about.
const perSecond = { seconds: 1, samples: 3 };
export const perMinute = { seconds: 60, samples: 12 };

/** Growth up to the sample at `index`. A total that was reset counts as no growth. */
function rateAt(samples: Sample[], index: number, reading: Reading, unit = perSecond): number | null {
  const [earlier, later] = [samples[Math.max(index - unit.samples, 0)], samples[index]];
  if (!earlier || !later) return null;
  const [from, to] = [reading(earlier), reading(later)];
  const seconds = (Date.parse(later.time) - Date.parse(earlier.time)) / 1000;
  if (typeof from !== "number" || typeof to !== "number" || !(seconds > 0)) return null;
  return Math.max(to - from, 0) / Math.max(seconds / unit.seconds, 1);
}

export function currentRate(samples: Sample[], reading: Reading): number | null {
  return rateAt(samples, samples.length - 1, reading);
}

export function rates(samples: Sample[], reading: Reading, unit = perSecond): (number | null)[] {
  return samples.map((_, index) => rateAt(samples, index, reading, unit));
}

export function levels(samples: Sample[], reading: Reading): (number | null)[] {
  return samples.map((sample) => reading(sample) ?? null);
}
