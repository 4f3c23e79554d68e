"""What a policy is worth by a log of actions: the estimate, its words, and the audit."""
