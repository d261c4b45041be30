"""The model APIs on a case's loopback, by which an agent program reaches the broker."""
