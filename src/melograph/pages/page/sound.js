"use strict";
// Plays notes given as [pitch, start, stop] in seconds, scheduling a little ahead so that long pieces start at once.
const sound = {
  context: null,
  timer: null,
  stop() {
    clearInterval(this.timer);
    this.timer = null;
    this.output?.disconnect();
  },
  play(notes, onTime, onEnd) {
    this.stop();
    const context = (this.context ??= new AudioContext());
    context.resume();
    const output = (this.output = context.createDynamicsCompressor());
    output.connect(context.destination);
    const zero = context.currentTime + 0.1 - notes[0][1];
    const end = notes.reduce((latest, note) => Math.max(latest, note[2]), 0);
    let next = 0;
    this.timer = setInterval(() => {
      const now = context.currentTime - zero;
      for (; next < notes.length && notes[next][1] < now + 0.4; next++) {
        const [pitch, start, stop] = notes[next];
        const tone = new OscillatorNode(context, { type: "triangle", frequency: 440 * 2 ** ((pitch - 69) / 12) });
        const level = new GainNode(context, { gain: 0 });
        level.gain.setTargetAtTime(0.16, zero + start, 0.006);
        level.gain.setTargetAtTime(0, zero + Math.max(stop - 0.05, start + 0.03), 0.025);
        tone.connect(level).connect(output);
        tone.start(zero + start);
        tone.stop(zero + stop + 0.2);
      }
      onTime(now);
      if (now > end + 0.2) {
        this.stop();
        onEnd();
      }
    }, 50);
  },
};

function download(name, type, text) {
  const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(new Blob([text], { type })) });
  link.click();
}
