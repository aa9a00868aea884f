"""What every stage needs: errors, files, the store, progress and the funnel."""
