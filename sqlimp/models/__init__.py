"""What trees and bins share: how a model is trained, stored, applied and exported."""
