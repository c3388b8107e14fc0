// Unpacks what `render/packing.py` put in the page.

const ARRAYS = {
  uint8: Uint8Array,
  int8: Int8Array,
  uint16: Uint16Array,
  int16: Int16Array,
  uint32: Uint32Array,
  int32: Int32Array,
  float64: Float64Array,
};

/** The bytes held, deflated and in base64, by the element with this id. */
export async function inflate(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

export async function pageData() {
  const bytes = await inflate("data");
  const end = bytes.indexOf(0);
  const planes = bytes.subarray(end + 1);
  const revive = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (Array.isArray(value.$column)) return column(planes, ...value.$column);
    for (const key of Object.keys(value)) value[key] = revive(value[key]);
    return value;
  };
  return revive(JSON.parse(new TextDecoder().decode(bytes.subarray(0, end))));
}

function column(planes, type, offset, length, steps) {
  const values = new ARRAYS[type](length);
  const bytes = new Uint8Array(values.buffer);
  const width = values.BYTES_PER_ELEMENT;
  for (let plane = 0; plane < width; plane++) {
    for (let i = plane; i < bytes.length; i += width) bytes[i] = planes[offset++];
  }
  if (!steps) return values;
  const sums = new Float64Array(length);
  for (let i = 0, sum = 0; i < length; i++) sums[i] = sum += values[i];
  return sums;
}
