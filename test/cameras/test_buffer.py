from builders import frame_set

from labrobfail_supervisor.cameras.buffer import BufferConfig, FrameBuffer


def test_it_is_bounded_in_time_and_in_bytes():
    by_time = FrameBuffer(BufferConfig(seconds=1.0))
    by_size = FrameBuffer(BufferConfig(megabytes=4 * frame_set(0, 0).size_bytes / 1e6))
    for index in range(200):
        by_time.add(frame_set(index, index / 8))
        by_size.add(frame_set(index, index / 8))
    assert (len(by_time.recent), len(by_size.recent), len(by_time.keyframes)) == (9, 4, 6)


def test_keyframes_fall_at_step_changes_and_at_a_steady_rate():
    buffer = FrameBuffer(BufferConfig(keyframe_period_s=2.0))
    for index in range(28):
        buffer.add(frame_set(index, index / 4), "pick" if index < 11 else "pour")
    assert [keyframe.frames.index for keyframe in buffer.keyframes] == [0, 8, 11, 19, 27]


def test_a_long_step_does_not_push_out_its_own_beginning():
    buffer = FrameBuffer(BufferConfig(keyframes=4, keyframe_period_s=1.0))
    for index in range(50):
        buffer.add(frame_set(index, index), "stir")
    assert [keyframe.frames.index for keyframe in buffer.keyframes] == [0, 47, 48, 49]
