import { token } from "./preferences";

export class Failure extends Error {
  /** `status` is 0 if there was no answer. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  get isOutage(): boolean {
    return this.status === 0 || this.status >= 502;
  }
}

export function failureOf(thrown: unknown): Failure {
  return thrown instanceof Failure ? thrown : new Failure(500, `The answer could not be read: ${String(thrown)}`);
}

const readTimeoutMs = 20_000;

export async function get<Answer>(path: string): Promise<Answer> {
  const text = await exchange(path, { signal: AbortSignal.timeout(readTimeoutMs) }, "Pawl does not answer.");
  return JSON.parse(text) as Answer;
}

export async function post<Answer>(path: string, body: object, parse: (text: string) => unknown = JSON.parse) {
  const request = { method: "POST", body: JSON.stringify(body) };
  const silence = "Pawl did not answer. The audit log tells whether the request arrived.";
  return parse(await exchange(path, request, silence)) as Answer;
}

async function exchange(path: string, request: RequestInit, silence: string): Promise<string> {
  const headers = new Headers(request.body ? { "Content-Type": "application/json" } : {});
  const secret = token.get();
  if (secret !== null) headers.set("Authorization", `Bearer ${secret}`);
  let response: Response;
  let text: string;
  try {
    response = await fetch(`api/${path}`, { ...request, headers, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Failure(0, silence);
  }
  if (!response.ok) throw new Failure(response.status, errorIn(text) ?? `The server answered ${response.status}.`);
  return text;
}

// A proxy in between may answer with something other than JSON.
function errorIn(text: string): string | undefined {
  try {
    return (JSON.parse(text) as { error?: string }).error;
  } catch {
    return undefined;
  }
}
