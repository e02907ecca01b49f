"""From a query to ranked hits. Nothing here knows which store it searches."""
