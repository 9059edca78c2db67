"""Choose between two answers about a stimulus whose level adapts."""
