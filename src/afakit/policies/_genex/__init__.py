"""GENEX: buckets, a generator, a search for each bucket's batch, and the policy that uses them."""
