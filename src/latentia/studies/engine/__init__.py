"""Running, storing and summarising any simulation study."""
