"""The parts of a run, and the other things that commands do with a whole job."""
