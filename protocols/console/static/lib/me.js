// Who is signed in. This only hides what would be refused: the server decides.
import { createContext, useContext } from "./ui.js";

export const Me = createContext();
export const useMe = () => useContext(Me);

export const may = (me, permission) => me.permissions.includes(permission);
export const isSame = (one, other) => one.pool_id === other?.pool_id && one.agent_id === other.agent_id;

export const actsFor = (me, agent) =>
  me.role === "admin" || isSame(me, agent) || (me.role === "coordinator" && me.pool_id === agent.pool_id);

export const mayJudge = (me, memory) =>
  may(me, "judge") && !isSame(me, memory) && !isSame(me, memory.written_by);
