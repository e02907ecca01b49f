"""From hits to a prompt's context within a budget, and from there to a cited answer."""
