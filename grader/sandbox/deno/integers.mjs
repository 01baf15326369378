// NumPy's default integers have 32 bits here and 64 elsewhere. This tells when their arithmetic needs more.

const [LEAST, MOST] = [-(2 ** 31), 2 ** 31 - 1];

// Before NumPy is linked. WebAssembly has no flags for floats, so only integers ever make it warn of an overflow.
export function watchScalars(imports, module, overflowed) {
  const warn = imports.PyErr_WarnEx;
  const watched = (category, message, level) => {
    if (module.UTF8ToString(message).startsWith("overflow encountered in scalar")) overflowed();
    return warn(category, message, level);
  };
  imports.PyErr_WarnEx = Object.assign(watched, { sig: "ippi" });
}

// `loops` names the places in the table of functions that hold NumPy's inner loops for these integers.
export function watchIntegers(module, loops, overflowed) {
  const word = (address) => module.HEAP32[address >>> 2];
  const words = (address, count) => module.HEAP32.slice(address >>> 2, (address >>> 2) + count);
  const checked = (exact) => (exact >= LEAST && exact <= MOST) || overflowed();

  // In place of NumPy's, since in a sum each step's operand is the result of the last.
  const binary = (exact, wrapped) => () => (places, sizes, strides) => {
    const [heap, [left, right, out], [a, b, c]] = [module.HEAP32, words(places, 3), words(strides, 3)];
    for (let at = 0, count = word(sizes); at < count; at++) {
      const [x, y] = [heap[(left + at * a) >>> 2], heap[(right + at * b) >>> 2]];
      checked(exact(x, y));
      heap[(out + at * c) >>> 2] = wrapped(x, y);
    }
  };
  const before = (check) => (original) => (...given) => (check(...given), original(...given));
  const each = (exact) =>
    before((places, sizes, strides) => {
      const [[left, right], [a, b]] = [words(places, 2), words(strides, 2)];
      for (let at = 0; at < word(sizes); at++) checked(exact(word(left + at * a), word(right + at * b)));
    });
  const dot = (left, a, right, b, _, count) => {
    let sum = 0;
    for (let at = 0; at < count; at++) sum += word(left + at * a) * word(right + at * b);
    checked(sum);
  };
  const matmul = (places, sizes, strides) => {
    const [[left, right], [count, rows, inner, columns]] = [words(places, 2), words(sizes, 4)];
    const [a, b, , row, across, down, column] = words(strides, 7);
    for (let at = 0; at < count; at++) {
      for (let i = 0; i < rows; i++) {
        for (let j = 0; j < columns; j++) {
          dot(left + at * a + i * row, across, right + at * b + j * column, down, 0, inner);
        }
      }
    }
  };
  const [sum, difference] = [(x, y) => x + y, (x, y) => x - y];
  const replacements = {
    add: binary(sum, sum),
    subtract: binary(difference, difference),
    multiply: binary((x, y) => x * y, Math.imul),
    square: each((x) => x * x),
    power: each((x, y) => (y < 0 ? 0 : x ** y)),
    left_shift: each((x, y) => x * 2 ** y),
    matmul: before(matmul),
    dot: before(dot),
  };
  for (const [name, place] of loops) {
    const replacement = replacements[name](module.getWasmTableEntry(place));
    module.setWasmTableEntry(place, module.convertJsFunctionToWasm(replacement, name === "dot" ? "viiiiiii" : "viiii"));
  }
}
