// Written by `skillforge-synth install opencode`, which replaces any edit. It hands opencode's
// events to SkillForge's hook, and does nothing where SkillForge is not installed.
import { execFile } from "node:child_process"

const command = ""
const tools = ["read", "edit", "write", "apply_patch", "grep", "bash"]

export const SkillForge = async ({ directory }) => {
  const models = new Map()
  let compaction // opencode does not wait for `event`, so the next call does

  const send = (name, session, fields) =>
    new Promise((resolve) => {
      const options = { cwd: directory, timeout: 20000 }
      const hook = execFile("sh", ["-c", command], options, (_, reply) => resolve(reply))
      const common = { session_id: session, cwd: directory, model: models.get(session) }
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ hook_event_name: name, ...common, ...fields }))
    })
      .then((reply) => JSON.parse(reply).additionalContext)
      .catch(() => "")

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      models.set(sessionID, message.model?.modelID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      await compaction
      const prompt = typed.map((part) => part.text).join("\n")
      const text = await send("chat.message", sessionID, { prompt })
      const id = `${parts.at(-1).id}s` // parts are kept in the order of their ids
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (!tools.includes(tool)) return
      await compaction
      const call = { tool_name: tool, tool_input: args, tool_response: result.output }
      const text = await send("tool.execute.after", sessionID, call)
      if (text) result.output += `\n\n${text}`
    },
    event: async ({ event }) => {
      if (event.type === "session.compacted") compaction = send(event.type, event.properties.sessionID)
    },
  }
}
