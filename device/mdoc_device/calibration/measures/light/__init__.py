"""What the lights give: irradiance, evenness, leak and room light, and their drift from day to day."""
