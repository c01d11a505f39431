// Asking the viewer's server.

const headers = { "X-Playshard-Token": document.querySelector("meta[name=token]").content };
// Answers of frames that a clip keeps: enough to step back and forth without asking again.
const KEPT_BATCHES = 8;

async function answerTo(address, options) {
  const answer = await fetch(address, options)
    .catch(() => { throw new Error("The viewer does not answer. Is playshard still running?"); });
  const body = await answer.json();
  if (!answer.ok) throw new Error(body.error);
  return body;
}

export const ask = (address, parameters = {}, method = "GET") =>
  answerTo(`${address}?${new URLSearchParams(parameters)}`, { method, headers });

export const send = (address, content) => answerTo(address, {
  method: "POST", headers: { ...headers, "Content-Type": "application/json" }, body: JSON.stringify(content),
});

// A clip for the player, whose frames are fetched in batches as they are wanted.
export async function remoteClip(key) {
  const clip = await ask("clip", { key });
  const batches = new Map();
  let turn = Promise.resolve();

  function batch(first, lossless) {
    const name = `${first} ${lossless}`;
    if (!batches.has(name)) {
      // In turn, so that the server's decoder only ever goes forward while the clip plays.
      const frames = turn.then(() => ask("frames", { key, version: clip.version, first, lossless }));
      turn = frames.catch(() => batches.delete(name));
      batches.set(name, frames);
      if (batches.size > KEPT_BATCHES) batches.delete(batches.keys().next().value);
    }
    return batches.get(name);
  }

  async function frameAt(t, still) {
    const first = t - (t % clip.batch);
    const frames = batch(first, still || batches.has(`${first} true`));
    for (const ahead of still ? [] : [first + clip.batch, first + 2 * clip.batch]) {
      if (ahead < clip.length) batch(ahead, false);
    }
    return (await frames)[t - first];
  }

  return { ...clip, frameAt };
}
