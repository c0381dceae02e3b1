// What was found and what to watch for, in sentences whose bar numbers are links.

function showNotes(findings, take, bars, actions) {
  const link = (text, find) =>
    element("a", { href: "#", onclick: (click) => (click.preventDefault(), actions.goTo(find())) }, text);

  // With several movements, a number may be that of any of them.
  const sentence = (text) =>
    element("p", {}, ...text.split(/(?<=\bbars? (?:[\d–]+, )*)(\d[\d–]*)/).map((piece, place) => {
      const find = () => bars.named(piece.split("–")[0], actions.here());
      return place % 2 && !bars.severalMovements && find() ? link(piece, find) : piece;
    }));

  const section = (title, className, paragraphs) =>
    paragraphs.length ? [element("h2", { className }, title), ...paragraphs] : [];

  const doubts = findings.filter((line) => line.startsWith("Doubtful: "));
  byId("notes").replaceChildren(
    ...section("For the new players", "strained", take.remarks.map(sentence)),
    ...section("Doubtful timing", "doubtful", doubts.map((line) => sentence(line.replace("Doubtful: ", "")))),
    ...section("The performance", "", findings.filter((line) => !doubts.includes(line)).map(sentence)),
    ...section("Its files", "", take.place ? [element("p", {}, take.place)] : []),
  );
}
