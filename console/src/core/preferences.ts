import { redraw } from "./screen";

export interface Preference {
  get: () => string | null;
  set: (value: string | null) => void;
}

// A browser may forbid storage. The value then lasts until the page is loaded again.
function preference(storage: "localStorage" | "sessionStorage", name: string): Preference {
  const attempt = (use: (store: Storage) => string | null): string | null => {
    try {
      return use(window[storage]);
    } catch {
      return null;
    }
  };
  let current = attempt((store) => store.getItem(name));
  return {
    get: () => current,
    set(value) {
      current = value;
      attempt((store) => {
        if (value === null) store.removeItem(name);
        else store.setItem(name, value);
        return value;
      });
      redraw();
    },
  };
}

export const token = preference("sessionStorage", "pawl.token");
export const theme = preference("localStorage", "pawl.theme");
