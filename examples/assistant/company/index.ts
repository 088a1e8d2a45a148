import { Business } from "./business.ts";
import { type MailSystem, startMailSystem } from "./mail.ts";

/** The systems that the assistant's tools touch. */
export interface Company {
  business: Business;
  mail: MailSystem;
  close(): Promise<void>;
}

/** `database` is the path of the business system's SQLite file. By default it is kept in memory. */
export async function openCompany(database?: string): Promise<Company> {
  const business = new Business(database);
  const mail = await startMailSystem();
  return {
    business,
    mail,
    async close() {
      await mail.close();
      business.close();
    },
  };
}
