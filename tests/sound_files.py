"""Sound in the file formats that users have."""

import av
import numpy as np
import soundfile

CODECS = {".m4a": "aac", ".opus": "libopus", ".mka": "flac", ".mp4": "aac", ".mov": "aac", ".mkv": "aac"}
VIDEOS = {".mp4", ".mov", ".mkv"}
LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


def encode(path, samples, rate, *, options=None, late=0):
    """`options` are for FFmpeg's MP3 writer. A video's sound starts `late` samples after its picture."""
    if path.suffix not in CODECS and options is None:
        soundfile.write(path, samples.T, rate)
        return path
    layout = LAYOUTS[len(samples)]
    with av.open(path, "w", options=options) as container:
        video = container.add_stream("mpeg4", rate=1, width=16, height=16) if path.suffix in VIDEOS else None
        sound = container.add_stream(CODECS.get(path.suffix, "mp3"), rate=rate, layout=layout)
        if video:
            container.mux(video.encode(av.VideoFrame(16, 16, "yuv420p")) + video.encode(None))
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples, np.float32), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, late
        container.mux(sound.encode(frame) + sound.encode(None))
    return path
