from slotsmith.pipeline.learning.training_set import _stratified


def test_the_sample_keeps_rare_labels_whatever_the_order_of_decisions():
    labels = {turn: [f"rare {turn % 6}" if turn < 48 else "common"] for turn in range(5000)}
    sample = _stratified(labels, 1500)
    assert len(sample) == 1500
    assert sample >= set(range(48))
    assert _stratified(dict(reversed(labels.items())), 1500) == sample
