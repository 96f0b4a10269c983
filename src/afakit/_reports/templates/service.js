// `screenFor` on the served page. The service reads the answers and follows the policy.
"use strict";

async function screenFor(body) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  // An address that holds a password cannot be fetched, so only its origin and path are used.
  const address = new URL("interview", location.origin + location.pathname);
  let response, reply;
  try {
    response = await fetch(address, { ...request, signal: AbortSignal.timeout(30000) });
    reply = await response.json();
  } catch {
    throw new Error("The service did not answer. Your answers are kept: try again, or reload.");
  }
  if (!response.ok) throw new Error(reply.detail[0].msg);
  return reply;
}
