// Runs before a page's own scripts. It gives the page a microphone that the run speaks into, and
// hands what the page plays to `bridgeHear`, as 16-bit samples at 24 kHz in Base64.

(() => {
  const RATE = 24_000;
  const { connect } = AudioNode.prototype;
  /** @type {(from: AudioNode, to: AudioNode) => void} */
  const wire = (from, to) => Reflect.apply(connect, from, [to]);

  /** @type {{ context: AudioContext, microphone: MediaStreamAudioDestinationNode, ear: AudioNode } | undefined} */
  let studio;
  let spokenUntil = 0;

  function open() {
    if (studio) return studio;
    const context = new AudioContext({ sampleRate: RATE, latencyHint: "playback" });
    // A worklet would need a script of its own, which the page's policy may forbid.
    const ear = context.createScriptProcessor(4096, 1, 1);
    ear.onaudioprocess = ({ inputBuffer }) => {
      const samples = Int16Array.from(inputBuffer.getChannelData(0), (level) => Math.max(-1, Math.min(1, level)) * 32767);
      Reflect.get(window, "bridgeHear")(btoa(String.fromCharCode(...new Uint8Array(samples.buffer))));
    };
    wire(ear, context.destination);
    const [microphone, hum] = [context.createMediaStreamDestination(), new ConstantSourceNode(context, { offset: 0 })];
    // Without a source the stream would stop between utterances.
    wire(hum, microphone);
    hum.start();
    return (studio = { context, microphone, ear });
  }

  /** @param {MediaStream} stream */
  function listenTo(stream) {
    const { context, ear } = open();
    /** @param {MediaStreamTrack} track */
    const add = (track) => track.kind === "audio" && wire(context.createMediaStreamSource(new MediaStream([track])), ear);
    stream.getTracks().forEach(add);
    stream.addEventListener("addtrack", ({ track }) => add(track));
  }

  /** @type {WeakMap<BaseAudioContext, MediaStreamAudioDestinationNode>} */
  const taps = new WeakMap();
  /** @this {AudioNode} @param {any[]} to */
  function connectAndTap(...to) {
    if (to[0] instanceof AudioDestinationNode && this.context instanceof AudioContext) {
      const known = taps.get(this.context);
      const tap = known ?? this.context.createMediaStreamDestination();
      if (!known) listenTo(tap.stream);
      taps.set(this.context, tap);
      wire(this, tap);
    }
    return Reflect.apply(connect, this, to);
  }
  Reflect.set(AudioNode.prototype, "connect", connectAndTap);

  const tapped = new WeakSet();
  /** @param {unknown} player */
  function tap(player) {
    if (!(player instanceof HTMLMediaElement) || tapped.has(player) || player.muted) return;
    tapped.add(player);
    try {
      listenTo(player.srcObject instanceof MediaStream ? player.srcObject : Reflect.get(player, "captureStream").call(player));
    } catch {
      // Sound from another origin cannot be captured.
    }
  }
  const { play } = HTMLMediaElement.prototype;
  HTMLMediaElement.prototype.play = function () {
    tap(this);
    return play.call(this);
  };
  addEventListener("play", ({ target }) => tap(target), true);

  const microphone = { kind: "audioinput", deviceId: "default", groupId: "bridge", label: "Bridge microphone" };
  const mediaDevices = Object.assign(navigator.mediaDevices ?? new EventTarget(), {
    enumerateDevices: async () => [{ ...microphone, toJSON: () => microphone }],
    /** @param {MediaStreamConstraints} wanted */
    async getUserMedia(wanted) {
      if (!wanted?.audio || wanted.video) throw new DOMException("There is only a microphone.", "NotFoundError");
      return open().microphone.stream.clone();
    },
  });
  Object.defineProperty(navigator, "mediaDevices", { value: mediaDevices });

  /**
   * Plays a piece of speech into the microphone, after those before it.
   * @param {string} base64
   * @param {number} sampleRate
   */
  function speak(base64, sampleRate) {
    if (!studio) return;
    const { context, microphone } = studio;
    const samples = new Int16Array(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate });
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    wire(source, microphone);
    // A head start keeps a late piece from leaving a gap.
    if (spokenUntil < context.currentTime) spokenUntil = context.currentTime + 0.2;
    source.start(spokenUntil);
    spokenUntil += buffer.duration;
  }
  Reflect.set(window, "bridgeSpeak", speak);
})();
