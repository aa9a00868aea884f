"""Measured skills: probes switch off decisions, and tests tell what they were for."""
