import { named, type Sample } from "../api/status";

export type Reading = (sample: Sample) => number | null | undefined;

export const readOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.read;
export const deadOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.dead;
export const lagOf = (name: string) => (sample: Sample) => named(sample.pipelines, name)?.lag;
export const doneOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.done;
export const dueOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.due;
export const incidentsOf = (type: string) => (sample: Sample) => named(sample.jobs, type)?.incidents;

// Commits come in batches, so a rate between two neighbouring samples jumps about.
const samplesPerRate = 3;

/** Growth a second, up to the sample at `index`. A total that was reset counts as no growth. */
function rateAt(samples: Sample[], index: number, reading: Reading): number | null {
  const [earlier, later] = [samples[Math.max(index - samplesPerRate, 0)], samples[index]];
  if (!earlier || !later) return null;
  const [from, to] = [reading(earlier), reading(later)];
  const seconds = (Date.parse(later.time) - Date.parse(earlier.time)) / 1000;
  if (typeof from !== "number" || typeof to !== "number" || !(seconds > 0)) return null;
  return Math.max(to - from, 0) / seconds;
}

export function currentRate(samples: Sample[], reading: Reading): number | null {
  return rateAt(samples, samples.length - 1, reading);
}

export function rates(samples: Sample[], reading: Reading, perSeconds = 1): (number | null)[] {
  return samples.map((_, index) => {
    const rate = rateAt(samples, index, reading);
    return rate === null ? null : rate * perSeconds;
  });
}

export function levels(samples: Sample[], reading: Reading): (number | null)[] {
  return samples.map((sample) => reading(sample) ?? null);
}
