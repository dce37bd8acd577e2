"""Whether a job has enough data for its nodes."""

# A rule of thumb. For each level of each tree the nodes exchange histograms, whose size does not
# depend on the rows; with less than this to work on, a node is likely to spend its time waiting.
MIN_BYTES_PER_NODE = 256 * 2**20
FLOAT32_BYTES = 4


def too_little_data(rows: int, features: int, nodes: int) -> str | None:
    size_bytes = rows * features * FLOAT32_BYTES
    enough_for = size_bytes // MIN_BYTES_PER_NODE
    if nodes <= max(enough_for, 1):
        return None
    advice = f"{enough_for} nodes" if enough_for > 1 else "one machine, with train.engine single,"
    return (
        f"{rows:,} rows of {features:,} features are {size_bytes / 2**20:,.1f} MiB, which is little for "
        f"{nodes} nodes: {advice} would cost less, and may well be faster."
    )
