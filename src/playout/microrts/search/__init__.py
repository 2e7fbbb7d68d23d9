"""NaiveMCTS, LSI, and the champion's races and tactics, over one evaluation."""
