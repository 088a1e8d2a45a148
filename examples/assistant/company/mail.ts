import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { createTransport } from "nodemailer";
import PostalMime from "postal-mime";
import { SMTPServer } from "smtp-server";

export interface Mail {
  messageId: string;
  from: string;
  to: string;
  subject: string;
  body: string;
}

export interface MailSystem {
  /** Sends over SMTP. */
  send(mail: Mail): Promise<void>;
  /** What the SMTP server has accepted, oldest first. */
  readonly mailbox: readonly (Mail & { at: string })[];
  close(): Promise<void>;
}

/** Starts an SMTP server on loopback that keeps what it is given and relays nothing. */
export async function startMailSystem(): Promise<MailSystem> {
  const mailbox: (Mail & { at: string })[] = [];
  const server = new SMTPServer({
    disabledCommands: ["AUTH", "STARTTLS"],
    disableReverseLookup: true,
    closeTimeout: 100,
    onData(stream, { envelope }, done) {
      buffer(stream)
        .then((raw) => PostalMime.parse(raw))
        .then((parsed) => {
          mailbox.push({
            at: new Date().toISOString(),
            messageId: parsed.messageId ?? "",
            from: parsed.from?.address ?? "",
            to: envelope.rcptTo.map(({ address }) => address).join(", "),
            subject: parsed.subject ?? "",
            body: parsed.text?.trimEnd() ?? "",
          });
          done();
        }, done);
    },
  });
  const listener = server.listen(0, "127.0.0.1");
  await once(listener, "listening");
  // A client that drops its connection is reported as an error, which would otherwise end the process.
  server.on("error", () => {});
  const transport = createTransport({ host: "127.0.0.1", port: (listener.address() as AddressInfo).port });

  return {
    mailbox,
    async send({ body, ...headers }) {
      await transport.sendMail({ ...headers, text: body });
    },
    async close() {
      transport.close();
      await new Promise<void>((resolve) => server.close(resolve));
    },
  };
}
