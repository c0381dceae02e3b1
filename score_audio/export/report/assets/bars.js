// The bars in playing order. A written bar is here once for each time that it was played.

class Bars {
  constructor(list) {
    this.list = list;
    this.severalMovements = list[0].movement !== list.at(-1).movement;
    list.forEach((bar, place) => (bar.place = place));
  }

  at(seconds) {
    return this.list.findLast((bar) => bar.onset <= seconds + 0.001) ?? this.list[0];
  }

  after(bar, steps) {
    return this.list[clamp(bar.place + steps, 0, this.list.length - 1)];
  }

  // Of the bars that pass the test, the nearest to `here`, and on the same pass of a repeat if there is one.
  nearest(here, test) {
    const distance = (bar) =>
      (bar.movement !== here.movement) * 2 + (bar.place - here.place !== bar.bar - here.bar) +
      Math.abs(bar.place - here.place) / this.list.length;
    return this.list.filter(test).sort((one, other) => distance(one) - distance(other))[0];
  }

  // "17" is the nearest pass, and "17@2" the second.
  named(typed, here) {
    const [number, pass] = typed.replaceAll(" ", "").toLowerCase().split("@");
    return this.nearest(here, (bar) => {
      const [own, ownPass = "1"] = bar.name.toLowerCase().split("@");
      return own === number && (pass ?? ownPass) === ownPass;
    });
  }

  // The start of the next stretch that passes the test, going round at the end.
  next(here, test) {
    const starts = this.list.filter((bar) => test(bar) && !(bar.place && test(this.after(bar, -1))));
    return starts.find((bar) => bar.place > here.place) ?? starts[0];
  }
}
