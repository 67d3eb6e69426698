"""A contest: a folder of hand-ins marked against one exam, and pages that can be handed out."""
