export type Bytes = Uint8Array<ArrayBuffer>;

/** A Blob makes a trip to the browser's main process, but plain http has no ImageDecoder. */
export async function decode(data: Bytes): Promise<ImageBitmap> {
  const isJpeg = data[0] === 0xff;
  if (!isJpeg || !("ImageDecoder" in globalThis)) return createImageBitmap(new Blob([data]));
  const decoder = new ImageDecoder({ data, type: "image/jpeg" });
  const { image } = await decoder.decode();
  try {
    return await createImageBitmap(image);
  } finally {
    image.close();
    decoder.close();
  }
}
