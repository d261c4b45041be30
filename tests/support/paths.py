from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests" / "stored"
"""What released versions wrote, which every later one must open."""
