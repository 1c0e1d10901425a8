"""Everything around the rules: settings, discovery, cache, suppressions, baseline and fixes."""
