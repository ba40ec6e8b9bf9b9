export type Arguments = Record<string, unknown>;
export type JsonSchema = Record<string, unknown>;

export interface Tool {
  name: string;
  description: string;
  input_schema: JsonSchema;
  method: string | null;
  path: string | null;
  tags: string[];
  effect: "read" | "write" | "destructive";
  requires_approval: boolean;
  /** `conditional`: a rule decides by the arguments. */
  approval: "never" | "always" | "conditional";
}

interface Ids {
  run_id: string;
  call_id: string;
}

export interface Result extends Ids {
  status: "ok";
  /** The API's body, as text. */
  result: string;
  /** For the model: paging headers, what was cut, a reviewer's edit. */
  notes: string[];
  metadata: { status?: number; headers?: Record<string, string> };
  parts: { media_type: string; base64: string }[];
  /** It comes from the store, and nothing ran this time. */
  cached: boolean;
}

export interface Waiting extends Ids {
  status: "pending_approval" | "approved" | "running";
  approval_id: string;
}

export interface Denied extends Ids {
  status: "denied";
  approval_id: string;
  reason: string | null;
}

export type ApprovalStatus =
  | "pending"
  | "approved"
  | "running"
  | "done"
  | "denied"
  | "expired"
  | "unknown";

export interface Approval extends Ids {
  approval_id: string;
  status: ApprovalStatus;
  caller: string;
  tool: string;
  arguments: Arguments;
  created_at: string;
  expires_at: string | null;
  /** The HTTP request with its secrets masked. Only a reviewer gets it. */
  request?: string;
  decision: {
    approved: boolean;
    edited_args: Arguments | null;
    reason: string | null;
    decided_by: string;
    decided_at: string;
  } | null;
  result?: string;
  is_error?: boolean;
}

export interface Decision {
  approved: boolean;
  reason?: string;
  edited_arguments?: Arguments;
}

/** The commonest kinds. The server's docs list them all. */
export type ProblemKind =
  | "unauthorized"
  | "forbidden"
  | "tool-not-found"
  | "tool-args-invalid"
  | "tool-error"
  | "tool-failed"
  | "tool-timeout"
  | "approval-not-found"
  | "approval-denied"
  | "approval-expired"
  | "approval-stale"
  | "approval-already-decided"
  | "outcome-unknown"
  | "idempotency-key-reused"
  | "request-in-progress"
  | "too-many-calls"
  | "overloaded"
  | "store-unavailable"
  | (string & {});

/** An RFC 9457 problem. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  detail: string;
  tool?: string;
  approval_id?: string;
  notes?: string[];
  outcome_unknown?: boolean;
}

export class ProblemError extends Error {
  override readonly name = "ProblemError";
  readonly kind: ProblemKind;

  constructor(
    readonly problem: Problem,
    readonly retryAfterSeconds?: number,
  ) {
    super(problem.detail);
    this.kind = problem.type.replace("urn:agent-adapter:error:", "");
  }
}
