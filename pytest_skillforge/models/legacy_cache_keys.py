"""What the first release put into the keys of paid work. Users' stores depend on every byte."""

# The schemas of a selection, of distilled skills and of a revised lesson.
SCHEMAS = (
    '{"$defs": {"_Pick": {"properties": {"entity": {"title": "Entity", "type": "string"}, "role": '
    '{"default": "", "title": "Role", "type": "string"}}, "required": ["entity"], "title": '
    '"_Pick", "type": "object"}}, "properties": {"purpose": {"default": "", "title": "Purpose", '
    '"type": "string"}, "units": {"items": {"$ref": "#/$defs/_Pick"}, "title": "Units", "type": '
    '"array"}}, "required": ["units"], "title": "_Picks", "type": "object"}',
    '{"$defs": {"_Global": {"properties": {"entity": {"title": "Entity", "type": "string"}, '
    '"playbook": {"title": "Playbook", "type": "string"}, "related": {"default": [], "items": '
    '{"$ref": "#/$defs/_Related"}, "title": "Related", "type": "array"}, "role": {"title": "Role",'
    ' "type": "string"}}, "required": ["entity", "role", "playbook"], "title": "_Global", "type": '
    '"object"}, "_Local": {"properties": {"entity": {"title": "Entity", "type": "string"}, '
    '"lesson": {"title": "Lesson", "type": "string"}, "when": {"title": "When", "type": '
    '"string"}}, "required": ["entity", "when", "lesson"], "title": "_Local", "type": "object"}, '
    '"_Related": {"properties": {"entity": {"title": "Entity", "type": "string"}, "why": {"title":'
    ' "Why", "type": "string"}}, "required": ["entity", "why"], "title": "_Related", "type": '
    '"object"}}, "properties": {"global_skills": {"items": {"$ref": "#/$defs/_Global"}, "title": '
    '"Global Skills", "type": "array"}, "local_skills": {"items": {"$ref": "#/$defs/_Local"}, '
    '"title": "Local Skills", "type": "array"}}, "required": ["global_skills", "local_skills"], '
    '"title": "_Skills", "type": "object"}',
    '{"properties": {"lesson": {"title": "Lesson", "type": "string"}, "when": {"title": "When", '
    '"type": "string"}}, "required": ["when", "lesson"], "title": "_Revision", "type": "object"}',
)

# The names of the settings that it hashed, in order.
REPAIR_SETTINGS = (
    "max_steps attempt_tokens attempt_minutes command_timeout output_chars context_tokens "
    "agent_command agent_env agent_mount"
)
PRACTICE_SETTINGS = "tests focus probe_issues verify_pairs measured max_minutes"
