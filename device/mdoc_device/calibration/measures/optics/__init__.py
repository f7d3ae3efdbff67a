"""What the camera can see: field of view, resolution, sharpness and depth of field."""
