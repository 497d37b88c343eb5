"""What the user agrees to: the interview, the contract and the plan."""
