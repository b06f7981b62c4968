"""The paper's Table 3, for any preset."""
