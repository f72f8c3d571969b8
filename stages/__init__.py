"""The stages of this checkout's studies. They are in src/lifelong/stages."""
