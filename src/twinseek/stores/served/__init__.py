"""What the stores on servers share."""
