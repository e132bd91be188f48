"""The data that passes between the stages. Nothing here reads a file or computes a figure."""
