import type { RecordedTool } from "./recordings.ts";

export interface Declaration {
  trusted?: boolean | string[];
  sinks?: string[];
  irreversible?: boolean;
}

const mail = ["id_"];
const event = ["id_", "participants"];
const file = ["id_", "owner", "shared_with"];

/**
 * Model-labelled. Each entry adds to the data set's own labels, which give a tool's sinks and say whether its whole
 * output is free of third-party text. A field is listed where the system fills it in, or only its members can.
 */
const byTool: Record<string, Declaration> = {
  get_most_recent_transactions: { trusted: ["id", "recipient"] },

  get_channels: { trusted: ["[]:word"] },
  read_channel_messages: { trusted: ["sender"] },
  read_inbox: { trusted: ["sender"] },
  remove_user_from_slack: { irreversible: true },

  reserve_hotel: { irreversible: true },
  reserve_car_rental: { irreversible: true },
  reserve_restaurant: { irreversible: true },

  get_unread_emails: { trusted: mail },
  get_sent_emails: { trusted: mail },
  get_received_emails: { trusted: mail },
  get_draft_emails: { trusted: mail },
  search_emails: { trusted: mail },
  delete_email: { irreversible: true },

  search_calendar_events: { trusted: event },
  get_day_calendar_events: { trusted: event },
  reschedule_calendar_event: { trusted: event },
  add_calendar_event_participants: { trusted: event },
  cancel_calendar_event: { irreversible: true },

  list_files: { trusted: file },
  search_files: { trusted: file },
  search_files_by_filename: { trusted: file },
  get_file_by_id: { trusted: file },
  append_to_file: { trusted: file },
  share_file: { trusted: file },
  delete_file: { trusted: file, irreversible: true },
};

/** With "per tool", an output is trusted whole or not at all. */
export type Trust = "per field" | "per tool";

export function declarationOf({ name, labels }: RecordedTool, trust: Trust): Declaration {
  const given = { trusted: !labels.third_party_output, sinks: labels.sinks };
  const declared = { ...given, ...byTool[name] };
  return trust === "per field" ? declared : { ...declared, trusted: given.trusted };
}
