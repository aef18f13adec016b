"""The viewer: from the steps that a real collector records to a page, a slide or a narration."""
