"""The files that users give a model and get from it: arrays, images, sound and labels."""
