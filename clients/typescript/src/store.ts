import { StoreApi } from "./api.ts";
import { Elicitation } from "./elicitation.ts";
import { Routes } from "./routes.ts";
import { Streams } from "./streams.ts";
import { Threads } from "./threads.ts";
import { type ConnectOptions, type Credential, Transport } from "./transport.ts";

/** What `connect` returns. It holds no connection, so there is nothing to close. */
export class Vendostore extends StoreApi {
  override readonly threads = new Threads(this.http);
  override readonly elicitation = new Elicitation(this.http);
  readonly streams = new Streams(this.http);

  /** With a service key: the same store, for that subject. */
  asSubject(subject: string): Vendostore {
    return new Vendostore(new Routes(this.http.transport.asSubject(subject)));
  }
}

/** A missing `url` or `key` throws `Invalid`, so both can come straight from the environment. */
export function connect(
  url: string | undefined,
  key: Credential | undefined,
  options: ConnectOptions = {},
): Vendostore {
  return new Vendostore(new Routes(new Transport(url, key, options)));
}
