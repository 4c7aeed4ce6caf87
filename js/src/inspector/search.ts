// Finding a step by what it does. The words are those of its docstring in Python.

export interface Entry {
  name: string;
  summary: string;
  description?: string;
}

/** British and American spellings become one. */
const folded = (text: string) => text.toLowerCase().replaceAll("z", "s").replaceAll("lou", "lo");
const wordsOf = (text: string) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];

/** Those that have each word of the query: in the name first, then the summary, then the rest. */
export function search(entries: Entry[], query: string): Entry[] {
  const wanted = wordsOf(query);
  const within = (name: string, text: string) =>
    wanted.every(
      (word) => folded(name).includes(word) || wordsOf(text).some((each) => each.startsWith(word)),
    );
  const rank = ({ name, summary, description = "" }: Entry) =>
    ["", summary, description].findIndex((text) => within(name, text));
  return entries.filter((entry) => rank(entry) >= 0).sort((a, b) => rank(a) - rank(b));
}
