// Asks for the token.

import { useEffect, useRef } from "preact/hooks";
import { Callout, Heading } from "../components/basics.jsx";

/** @param {{wasWrong: boolean, onToken: (token: string) => void}} props */
export function SignIn({ wasWrong, onToken }) {
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  useEffect(() => field.current?.focus(), []);
  return (
    <form
      class="panel sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        onToken(field.current?.value ?? "");
      }}
    >
      <Heading title="This server wants its token" tab="sign in" />
      <Callout text={wasWrong ? "That is not its token. Type it again." : null} tone="critical" />
      <div class="controls">
        <label class="field">
          <span>Token</span>
          <input ref={field} type="password" autocomplete="off" required />
        </label>
        <button type="submit">Open</button>
      </div>
    </form>
  );
}
