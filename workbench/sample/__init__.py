"""The sample chats that the demo and the upload page offer."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("support.jsonl")
