"""Tables from files, frames, arrays and clusters, as labelled chunks of rows."""
