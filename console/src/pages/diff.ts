import type { Diff, Row } from "../api/log";
import { counted, nothing } from "../core/format";
import { type Child, tag } from "../core/tree";
import { badge, count, figures, muted, notice } from "../parts/basics";
import { type Column, table } from "../parts/table";

type Sample = Diff["samples"][number];

function cell(value: Row[string] | undefined): Child {
  if (value === undefined) return muted(nothing);
  return value === null ? muted("NULL") : String(value);
}

// A sum may be too large for a number, so this works on its digits.
function sum(value: Row[string] | undefined): string {
  return String(value ?? nothing).replace(/^-?\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
}

function sumTable(diff: Diff): Child {
  const columns = Object.keys(diff.sums);
  const change = (column: string) => {
    const amount = Number(diff.sums[column]);
    return amount === 0 ? muted("0") : tag("strong", {}, amount > 0 && "+", sum(diff.sums[column]));
  };
  if (columns.length === 0) return null;
  return table(columns, (column) => column, [
    ["Sum of", (column) => column],
    [diff.old, (column) => sum(diff.old_sums[column]), "number"],
    [diff.new, (column) => sum(diff.new_sums[column]), "number"],
    ["Change", change, "number"],
  ]);
}

function sampleTable(diff: Diff): Child {
  const [first] = diff.samples;
  if (!first) return null;
  const side = (column: string, which: "old" | "new"): Column<Sample> => {
    const value = (sample: Sample) => {
      const differs = sample[which] !== null && sample.old?.[column] !== sample.new?.[column];
      return tag(differs ? { old: "del", new: "ins" }[which] : "span", {}, cell(sample[which]?.[column]));
    };
    return [`${column} in ${diff[which]}`, value, "number"];
  };
  const kindOf = (sample: Sample) =>
    sample.old && sample.new ? "changed" : `only in ${sample.old ? diff.old : diff.new}`;
  return table<Sample>(diff.samples, (sample) => JSON.stringify(sample.key), [
    ["Sample", (sample) => badge(kindOf(sample))],
    ...Object.keys(first.key).map((column): Column<Sample> => [column, (sample) => cell(sample.key[column])]),
    ...Object.keys(first.old ?? first.new ?? {}).flatMap((column) => [side(column, "old"), side(column, "new")]),
  ]);
}

export function diffReport(diff: Diff): Child {
  const changes = { adds: diff.columns_added, removes: diff.columns_removed, retypes: diff.columns_retyped };
  const columns = Object.entries(changes).flatMap(([verb, names]) =>
    names.length > 0 ? `${verb} ${names.join(", ")}` : [],
  );
  const lacking = (version: string, letters: number) =>
    letters > 0 &&
    notice("warning", `${version} has ${counted(letters, "dead letter")}, so its table lacks something.`);
  const differing = diff.changed + diff.only_old + diff.only_new;
  return [
    figures({
      "Same rows": count(diff.same),
      Changed: count(diff.changed),
      [`Only in ${diff.old}`]: count(diff.only_old),
      [`Only in ${diff.new}`]: count(diff.only_new),
    }),
    columns.length > 0 && notice("warning", `Of the columns, ${diff.new} ${columns.join("; ")}.`),
    lacking(diff.old, diff.old_dead_letters),
    lacking(diff.new, diff.new_dead_letters),
    differing === 0 && notice("good", "No row differs."),
    sumTable(diff),
    sampleTable(diff),
  ];
}
